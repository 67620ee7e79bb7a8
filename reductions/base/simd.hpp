#pragma once

/// Builds a function for AVX-512, AVX2 and plain x86-64. The loader picks the best that can run.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 12 && \
    !defined(__SANITIZE_ADDRESS__)
#define ONEPASS_SIMD_CLONES [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define ONEPASS_SIMD_CLONES
#endif
