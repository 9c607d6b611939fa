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

// MATCH8 sets each lane of a register whose next value, less Y13, is at most Y14.
#define MATCH8(result) \
	NEXT8               \
	VPSUBD   Y13, Y0, Y0 \
	VPMINUD  Y14, Y0, Y1 \
	VPCMPEQD Y0, Y1, result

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

// func keepAVX2(mask *uint64, groups int, data unsafe.Pointer, l *layout, width uint, least, span uint32)
TEXT ·keepAVX2(SB), NOSPLIT, $0-48
	MOVQ         mask+0(FP), DI
	MOVQ         groups+8(FP), BX
	MOVQ         data+16(FP), SI
	MOVQ         l+24(FP), AX
	MOVQ         width+32(FP), CX
	MOVL         least+40(FP), DX
	VMOVD        DX, X13
	VPBROADCASTD X13, Y13
	MOVL         span+44(FP), DX
	VMOVD        DX, X14
	VPBROADCASTD X14, Y14
	SETUP
	SUBQ         $4, BX
	JLT          rest

	// Four groups' results are narrowed to bytes, put back in order by Y9, and stored together.
	MOVQ      $0x0703060205010400, AX
	VMOVQ     AX, X9
	VPMOVZXBD X9, Y9

fours:
	MATCH8(Y2)
	MATCH8(Y3)
	MATCH8(Y4)
	MATCH8(Y5)
	VPACKSSDW Y3, Y2, Y2
	VPACKSSDW Y5, Y4, Y4
	VPACKSSWB Y4, Y2, Y2
	VPERMD    Y2, Y9, Y2
	VPMOVMSKB Y2, AX
	ANDL      AX, (DI)
	ADDQ      $4, DI
	SUBQ      $4, BX
	JGE       fours

rest:
	ADDQ $4, BX
	JZ   done

ones:
	MATCH8(Y2)
	VMOVMSKPS Y2, AX
	ANDB      AX, (DI)
	INCQ      DI
	DECQ      BX
	JNZ       ones

done:
	VZEROUPPER
	RET

// func unpackLanesAVX2(dst *[MaskRows]uint32, groups int, data unsafe.Pointer, l *layout, width uint)
TEXT ·unpackLanesAVX2(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ groups+8(FP), BX
	MOVQ data+16(FP), SI
	MOVQ l+24(FP), AX
	MOVQ width+32(FP), CX
	SETUP

loop:
	NEXT8
	VMOVDQU Y0, (DI)
	ADDQ    $32, DI
	DECQ    BX
	JNZ     loop
	VZEROUPPER
	RET

// func cutAVX2(strip, rows *Mask, lanes *[MaskRows]uint32, edge uint32)
TEXT ·cutAVX2(SB), NOSPLIT, $0-28
	MOVQ         strip+0(FP), DI
	MOVQ         rows+8(FP), BX
	MOVQ         lanes+16(FP), SI
	MOVL         edge+24(FP), AX
	VMOVD        AX, X13
	VPBROADCASTD X13, Y13
	MOVQ         $0x0703060205010400, AX
	VMOVQ        AX, X9
	VPMOVZXBD    X9, Y9
	XORL         CX, CX

loop:
	VPCMPGTD  (SI), Y13, Y2
	VPCMPGTD  32(SI), Y13, Y3
	VPCMPGTD  64(SI), Y13, Y4
	VPCMPGTD  96(SI), Y13, Y5
	VPACKSSDW Y3, Y2, Y2
	VPACKSSDW Y5, Y4, Y4
	VPACKSSWB Y4, Y2, Y2
	VPERMD    Y2, Y9, Y2
	VPMOVMSKB Y2, AX
	ANDL      (BX)(CX*4), AX
	MOVL      AX, (DI)(CX*4)
	XORL      AX, (BX)(CX*4)
	ADDQ      $128, SI
	INCL      CX
	CMPL      CX, $16
	JLT       loop
	VZEROUPPER
	RET

// Given a wide layout in AX and the width in CX, SETUP_WIDE leaves the shuffles in Y8 and Y9, the shifts in
// Y10 and Y11, the value mask in Y12, and the offsets of the last three pairs in R8 to R10.
#define SETUP_WIDE \
	VMOVDQU      (AX), Y8     \
	VMOVDQU      32(AX), Y9   \
	VMOVDQU      64(AX), Y10  \
	VMOVDQU      96(AX), Y11  \
	MOVQ         136(AX), R8  \
	MOVQ         144(AX), R9  \
	MOVQ         152(AX), R10 \
	MOVL         $1, AX       \
	SHLQ         CX, AX       \
	DECQ         AX           \
	VMOVQ        AX, X12      \
	VPBROADCASTQ X12, Y12

// NEXT8_WIDE leaves the eight values at SI in the lanes of Y0 and Y1, and moves SI past them.
#define NEXT8_WIDE \
	VMOVDQU     (SI), X0                \
	VINSERTI128 $1, (SI)(R8*1), Y0, Y0  \
	VMOVDQU     (SI)(R9*1), X1          \
	VINSERTI128 $1, (SI)(R10*1), Y1, Y1 \
	VPSHUFB     Y8, Y0, Y0              \
	VPSHUFB     Y9, Y1, Y1              \
	VPSRLVQ     Y10, Y0, Y0             \
	VPSRLVQ     Y11, Y1, Y1             \
	VPAND       Y12, Y0, Y0             \
	VPAND       Y12, Y1, Y1             \
	ADDQ        CX, SI

// OUTSIDE4 sets a bit of a general register for each lane that is below Y13 or above Y14.
#define OUTSIDE4(lanes, result) \
	VPCMPGTQ  lanes, Y13, Y2 \
	VPCMPGTQ  Y14, lanes, Y3 \
	VPOR      Y2, Y3, Y2     \
	VMOVMSKPD Y2, result

// func unpackWideAVX2(dst *int64, groups int, data unsafe.Pointer, l *wideLayout, width uint, base, shift uint64)
TEXT ·unpackWideAVX2(SB), NOSPLIT, $0-56
	MOVQ         dst+0(FP), DI
	MOVQ         groups+8(FP), BX
	MOVQ         data+16(FP), SI
	MOVQ         l+24(FP), AX
	MOVQ         width+32(FP), CX
	VPBROADCASTQ base+40(FP), Y13
	VPBROADCASTQ shift+48(FP), Y14
	SETUP_WIDE

loop:
	NEXT8_WIDE
	VPSLLVQ Y14, Y0, Y0
	VPSLLVQ Y14, Y1, Y1
	VPADDQ  Y13, Y0, Y0
	VPADDQ  Y13, Y1, Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	ADDQ    $64, DI
	DECQ    BX
	JNZ     loop
	VZEROUPPER
	RET

// func keepWideAVX2(mask *uint64, groups int, data unsafe.Pointer, l *wideLayout, width uint, least, most uint64)
TEXT ·keepWideAVX2(SB), NOSPLIT, $0-56
	MOVQ         mask+0(FP), DI
	MOVQ         groups+8(FP), BX
	MOVQ         data+16(FP), SI
	MOVQ         l+24(FP), AX
	MOVQ         width+32(FP), CX
	VPBROADCASTQ least+40(FP), Y13
	VPBROADCASTQ most+48(FP), Y14
	SETUP_WIDE

loop:
	NEXT8_WIDE
	OUTSIDE4(Y0, AX)
	OUTSIDE4(Y1, DX)
	SHLL $4, DX
	ORL  DX, AX
	NOTL AX
	ANDB AX, (DI)
	INCQ DI
	DECQ BX
	JNZ  loop
	VZEROUPPER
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

// func floorsAVX2(dst *int64, values *float64, n int, scale, sure float64) int
TEXT ·floorsAVX2(SB), NOSPLIT, $0-48
	MOVQ         dst+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         n+16(FP), BX
	VBROADCASTSD scale+24(FP), Y14
	VBROADCASTSD sure+32(FP), Y13
	MOVQ         $0x4338000000000000, AX // 1.5 × 2⁵²
	VMOVQ        AX, X12
	VPBROADCASTQ X12, Y12
	MOVQ         $0x3fe0000000000000, AX // 0.5
	VMOVQ        AX, X11
	VPBROADCASTQ X11, Y11
	VPCMPEQQ     Y10, Y10, Y10
	VPSRLQ       $1, Y10, Y10            // all but the sign
	XORL         CX, CX

loop:
	VMULPD    (SI)(CX*8), Y14, Y0
	VSUBPD    Y11, Y0, Y0
	VADDPD    Y12, Y0, Y1
	VSUBPD    Y12, Y1, Y2
	VSUBPD    Y2, Y0, Y2
	VANDPD    Y10, Y2, Y2
	VCMPPD    $0x1e, Y13, Y2, Y2 // greater
	VMOVMSKPD Y2, AX
	TESTL     AX, AX
	JNZ       done
	VPSUBQ    Y12, Y1, Y1
	VMOVDQU   Y1, (DI)(CX*8)
	ADDQ      $4, CX
	CMPQ      CX, BX
	JLT       loop

done:
	MOVQ CX, ret+40(FP)
	VZEROUPPER
	RET

// func prefetch(at unsafe.Pointer)
TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVQ       at+0(FP), AX
	PREFETCHT0 (AX)
	RET
