"""The R3000's registers, and the two pools."""

NAMES = tuple(
    f"R_{name}"
    for name in (
        *("0", "AT", "V0", "V1", "A0", "A1", "A2", "A3"),
        *(f"T{index}" for index in range(8)),
        *(f"S{index}" for index in range(8)),
        *("T8", "T9", "K0", "K1", "GP", "SP", "FP", "RA"),
    )
)
ZERO, RETURN_ADDRESS = NAMES[0], NAMES[31]
RESULTS = NAMES[2:4]
CALLER_SAVED = (*NAMES[1:16], *NAMES[24:26], RETURN_ADDRESS)

# Each in the order in which the Lua pass hands it out.
POOLS = {
    10: (*NAMES[8:16], *RESULTS),
    24: (*RESULTS, *NAMES[8:16], *NAMES[4:8], *NAMES[16:26]),
}

TAPE_POINTER = "R_TapePtr"
NEXT_ATOM = "R_AtomJmp"
RUNTIME_PINS = (TAPE_POINTER, NEXT_ATOM, "R_ScratchBase")


def register_of(code: int | None) -> str | None:
    return NAMES[code] if code is not None and 0 <= code < len(NAMES) else None
