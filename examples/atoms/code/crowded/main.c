/* Pins leave two registers. Only two values are ever live together, but three names meet in pairs. */
#include "kit/gen/macs.h"
#include "kit/kit.h"
#include "gen/auto_reg.h"

enum {
	R_X     = R_T0 atom_reg,
	R_Y     = R_T1 atom_reg,
	R_Z     = R_T2 atom_reg,
	R_U     = R_T3 atom_reg,
	R_V     = R_T4 atom_reg,
	R_W     = R_T5 atom_reg,
	R_Out   = R_T6 atom_reg,
	R_Spare = R_T7 atom_reg,
	phase_auto_reg(sum, R_First),
	phase_auto_reg(sum, R_Second),
	phase_auto_reg(sum, R_Third),
};

MipsAtom_(sum_pairs) atom_info(atom_phase(sum)) {
	add_u(R_First, R_X, R_Y),
	add_u(R_Second, R_Z, R_U),
	store_word(R_First, R_Out, 0),
	add_u(R_Third, R_V, R_W),
	store_word(R_Second, R_Out, 4),
	add_u(R_First, R_X, R_W),
	store_word(R_Third, R_Out, 8),
	store_word(R_First, R_Out, 12),
	mac_yield(),
};
