/* The least of the atom DSL that the examples need. Define WIDE_POOL for the newer tape runtime. */
#pragma once

typedef unsigned int   U4;
typedef unsigned short Reg;
typedef const U4       MipsCode;
typedef const U4       MipsAtom;

#define R_0_Code 0
#define R_AT_Code 1
#define R_V0_Code 2
#define R_V1_Code 3
#define R_A0_Code 4
#define R_A1_Code 5
#define R_A2_Code 6
#define R_A3_Code 7
#define R_T0_Code 8
#define R_T1_Code 9
#define R_T2_Code 10
#define R_T3_Code 11
#define R_T4_Code 12
#define R_T5_Code 13
#define R_T6_Code 14
#define R_T7_Code 15
#define R_S0_Code 16
#define R_S1_Code 17
#define R_S2_Code 18
#define R_S3_Code 19
#define R_S4_Code 20
#define R_S5_Code 21
#define R_S6_Code 22
#define R_S7_Code 23
#define R_T8_Code 24
#define R_T9_Code 25
#define R_K0_Code 26
#define R_K1_Code 27
#define R_GP_Code 28
#define R_SP_Code 29
#define R_FP_Code 30
#define R_RA_Code 31
enum {
	R_0, R_AT, R_V0, R_V1, R_A0, R_A1, R_A2, R_A3,
	R_T0, R_T1, R_T2, R_T3, R_T4, R_T5, R_T6, R_T7,
	R_S0, R_S1, R_S2, R_S3, R_S4, R_S5, R_S6, R_S7,
	R_T8, R_T9, R_K0, R_K1, R_GP, R_SP, R_FP, R_RA,
};

#define enc_op(v)    ((U4)(v) << 26)
#define enc_rs(v)    ((U4)(v) << 21)
#define enc_rt(v)    ((U4)(v) << 16)
#define enc_rd(v)    ((U4)(v) << 11)
#define enc_shamt(v) ((U4)(v) << 6)
#define enc_fc(v)    ((U4)(v))
#define enc_imm(v)   ((U4)(v) & 0xFFFF)
#define enc_i(op, s, t, k)    (enc_op(op) | enc_rs(s) | enc_rt(t) | enc_imm(k))
#define enc_r(s, t, d, k, fc) (enc_rs(s) | enc_rt(t) | enc_rd(d) | enc_shamt(k) | enc_fc(fc))

#define load_word(dst, ptr, disp)  enc_i(0x23, ptr, dst, disp)
#define store_word(val, ptr, disp) enc_i(0x2B, ptr, val, disp)
#define load_upper_i(dst, k)       enc_i(0x0F, 0, dst, k)
#define add_ui(dst, src, k)        enc_i(0x09, src, dst, k)
#define add_u(dst, a, b)           enc_r(a, b, dst, 0, 0x21)
#define shift_lright(dst, src, k)  enc_r(0, src, dst, k, 0x02)
#define branch_equal(a, b, disp)   enc_i(0x04, a, b, disp)
#define branch_ne(a, b, disp)      enc_i(0x05, a, b, disp)
#define jump_reg(to)               enc_r(to, 0, 0, 0, 0x08)
#define call_reg(to)               enc_r(to, 0, R_RA, 0, 0x09)
#define nop                        enc_r(0, 0, 0, 0, 0)

#define atom_auto_reg(scope, name)  name = name##_Code
#define phase_auto_reg(scope, name) name = name##_Code
#define atom_offset(tag, label)     atom_offset_##tag##_##label
#define atom_label(label)
#define atom_info(...)
#define atom_reg

#define MipsAtom_(name)            MipsCode name[] =
#define MipsAtomComp_(name)        MipsCode name[] =
#define MipsAtom_Proc_(to, ...)    { MipsCode words[] = __VA_ARGS__; return push(to, words, sizeof words); }
#define MipsAtomComp_Proc_(to, ...) { MipsCode words[] = __VA_ARGS__; push(to, words, sizeof words); }

typedef struct Arena Arena;
typedef struct Tape  Tape;
MipsAtom* push(Arena* arena, MipsCode* words, U4 bytes);
void      tb_emit(Tape* tape, MipsAtom* atom);

enum {
#ifdef WIDE_POOL
	R_TapePtr = R_RA atom_reg,
	R_AtomJmp = R_FP atom_reg,
#else
	R_TapePtr = R_T9 atom_reg,
	R_AtomJmp = R_T8 atom_reg,
#endif
};

/* Points R_AT at the scratchpad. */
MipsAtomComp_(ac_scratchpad) {
	load_upper_i(R_AT, 0x1F80),
};

MipsAtomComp_(ac_yield) {
	load_word(R_AtomJmp, R_TapePtr, 0),
	add_ui(R_TapePtr, R_TapePtr, 4),
	jump_reg(R_AtomJmp),
	nop,
};
