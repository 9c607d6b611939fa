//go:build !purego

#include "textflag.h"

// Given a layout in AX and the width in CX, SETUP leaves the shuffle in Y10, the shifts in Y11,
// the value mask in Y12, the width in R8 and half of it in R9.
#define SETUP \
	VMOVDQU      (AX), Y10   \
	VMOVDQU      32(AX), Y11 \
	MOVQ         CX, R8      \
	MOVQ         CX, R9      \
	SHRQ         $1, R9      \
	MOVL         $1, AX      \
	SHLL         CX, AX      \
	DECL         AX          \
	VMOVD        AX, X12     \
	VPBROADCASTD X12, Y12

// NEXT8 leaves the eight values at SI in the lanes of Y0, and moves SI past them.
#define NEXT8 \
	VMOVDQU     (SI), X0               \
	VINSERTI128 $1, (SI)(R9*1), Y0, Y0 \
	VPSHUFB     Y10, Y0, Y0            \
	VPSRLVD     Y11, Y0, Y0            \
	VPAND       Y12, Y0, Y0            \
	ADDQ        R8, SI

// func unpackAVX2(dst *int64, groups int, data unsafe.Pointer, l *layout, width uint, base, step uint64)
TEXT ·unpackAVX2(SB), NOSPLIT, $0-56
	MOVQ         dst+0(FP), DI
	MOVQ         groups+8(FP), BX
	MOVQ         data+16(FP), SI
	MOVQ         l+24(FP), AX
	MOVQ         width+32(FP), CX
	VPBROADCASTQ base+40(FP), Y13
	VPBROADCASTQ step+48(FP), Y14
	SETUP

loop:
	NEXT8
	VEXTRACTI128 $1, Y0, X1
	VPMOVZXDQ    X0, Y0
	VPMOVZXDQ    X1, Y1
	VPMULUDQ     Y14, Y0, Y0
	VPMULUDQ     Y14, Y1, Y1
	VPADDQ       Y13, Y0, Y0
	VPADDQ       Y13, Y1, Y1
	VMOVDQU      Y0, (DI)
	VMOVDQU      Y1, 32(DI)
	ADDQ         $64, DI
	DECQ         BX
	JNZ          loop
	VZEROUPPER
	RET

// func matchAVX2(groups int, data unsafe.Pointer, l *layout, width uint, least, span uint32) uint64
TEXT ·matchAVX2(SB), NOSPLIT, $0-48
	MOVQ         groups+0(FP), BX
	MOVQ         data+8(FP), SI
	MOVQ         l+16(FP), AX
	MOVQ         width+24(FP), CX
	MOVL         least+32(FP), DX
	VMOVD        DX, X13
	VPBROADCASTD X13, Y13
	MOVL         span+36(FP), DX
	VMOVD        DX, X14
	VPBROADCASTD X14, Y14
	SETUP
	XORL         DX, DX
	XORL         CX, CX

loop:
	NEXT8
	VPSUBD    Y13, Y0, Y0
	VPMINUD   Y14, Y0, Y1
	VPCMPEQD  Y0, Y1, Y0
	VMOVMSKPS Y0, AX
	SHLQ      CX, AX
	ORQ       AX, DX
	ADDL      $8, CX
	DECQ      BX
	JNZ       loop
	VZEROUPPER
	MOVQ      DX, ret+40(FP)
	RET

// func unscaleAVX2(values *float64, groups int, power float64)
TEXT ·unscaleAVX2(SB), NOSPLIT, $0-24
	MOVQ         values+0(FP), DI
	MOVQ         groups+8(FP), BX
	VBROADCASTSD power+16(FP), Y14

	// AVX2 cannot convert 64-bit integers. Added to the bits of 1.5 × 2⁵², one lands in the mantissa.
	MOVQ         $0x4338000000000000, AX
	VMOVQ        AX, X13
	VPBROADCASTQ X13, Y13

loop:
	VPADDQ  (DI), Y13, Y0
	VSUBPD  Y13, Y0, Y0
	VDIVPD  Y14, Y0, Y0
	VMOVUPD Y0, (DI)
	ADDQ    $32, DI
	DECQ    BX
	JNZ     loop
	VZEROUPPER
	RET

// func prefetch(at unsafe.Pointer)
TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVQ       at+0(FP), AX
	PREFETCHT0 (AX)
	RET
