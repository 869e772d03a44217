/* Four symbols fit in three registers, and a RegUse_ struct has a slot to spare. */
#include "kit/gen/macs.h"
#include "kit/kit.h"
#include "gen/macs.h"
#include "gen/auto_reg.h"

enum {
	R_Cursor = R_T1 atom_reg,
	phase_auto_reg(blend, R_Tint),
	atom_auto_reg(blend_bind, R_Address),
	atom_auto_reg(blend_step, R_Front),
	atom_auto_reg(blend_step, R_Back),
};

/* Overwrites R_T0, which the atoms that use it never name. */
void ac_average(Arena* ab, Reg dst, Reg other) MipsAtomComp_Proc_(ab, {
	add_u(R_T0, dst, other),
	shift_lright(dst, R_T0, 1),
})

MipsAtom_(blend_bind) atom_info(atom_phase(blend)) {
	load_word(R_Address, R_TapePtr, 0),
	load_word(R_Cursor, R_TapePtr, 4),
	load_word(R_Tint, R_Address, 0),
	add_ui(R_TapePtr, R_TapePtr, 8),
	mac_yield(),
};

MipsAtom_(blend_step) atom_info(atom_phase(blend)) {
	load_word(R_Front, R_Cursor, 0),
	load_word(R_Back, R_Cursor, 4),
	mac_average(R_Front, R_Tint),
	mac_average(R_Front, R_Back),
	store_word(R_Front, R_Cursor, 0),
	add_ui(R_Cursor, R_Cursor, 8),
	mac_yield(),
};

typedef struct RegUse_copy_word {
	Reg from, to;
	union { Reg word, copy; };
} RegUse_copy_word;

MipsAtom* copy_word(Arena* aa, RegUse_copy_word r) MipsAtom_Proc_(aa, {
	load_word(r.from, R_TapePtr, 0),
	load_word(r.to, R_TapePtr, 4),
	load_word(r.word, r.from, 0),
	add_ui(R_TapePtr, R_TapePtr, 8),
	store_word(r.copy, r.to, 0),
	mac_yield(),
})

MipsAtom* make_copy_word(Arena* arena) {
	return copy_word(arena, (RegUse_copy_word){ .from = R_T0, .to = R_V0, .word = R_V1 });
}

void emit_blend(Tape* tape, U4 pixels) {
	tb_emit(tape, blend_bind);
	while (pixels--) tb_emit(tape, blend_step);
}
