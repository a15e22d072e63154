#include "textflag.h"

// func cloneAndExit(flags uintptr) int
TEXT ·cloneAndExit(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ flags+0(FP), DI
	XORQ SI, SI // the same stack
	MOVQ $56, AX // clone
	SYSCALL
	TESTQ AX, AX
	JNE parent
	XORQ DI, DI
	MOVQ $60, AX // exit
	SYSCALL

parent:
	MOVQ AX, ret+8(FP)
	RET
