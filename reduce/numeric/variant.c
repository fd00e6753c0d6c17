#include "reduce/numeric/variant.h"

#ifdef __x86_64__
#include <sys/platform/x86.h>
#endif

unsigned fold_variants(const struct fold_variant *variants[FOLD_VARIANTS_MAX])
{
	unsigned count = 0;

#ifdef __x86_64__
	/* glibc read CPUID at start-up, and checked that the kernel saves these registers. */
	if (CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512BW)) {
		if (CPU_FEATURE_ACTIVE(AVX512_VNNI) && CPU_FEATURE_ACTIVE(AVX512_VBMI) &&
		    CPU_FEATURE_ACTIVE(GFNI))
			variants[count++] = &fold_avx512_vnni;
		variants[count++] = &fold_avx512;
	}
	if (CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(F16C))
		variants[count++] = &fold_avx2;
#endif
	variants[count++] = &fold_portable;
	return count;
}
