/* Compilers give no warnings in a system header, but for those that GCC finds while it optimises. */
#pragma GCC system_header
/* Line numbers of its own, so that no message about this preamble seems to be about the file. */
#line 1000000
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Waggressive-loop-optimizations"
#pragma GCC diagnostic ignored "-Walloc-size-larger-than="
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#pragma GCC diagnostic ignored "-Wformat-overflow"
#pragma GCC diagnostic ignored "-Wformat-truncation"
#pragma GCC diagnostic ignored "-Wfree-nonheap-object"
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#pragma GCC diagnostic ignored "-Winfinite-recursion"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wnonnull"
#pragma GCC diagnostic ignored "-Wnull-dereference"
#pragma GCC diagnostic ignored "-Wreturn-type"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#pragma GCC diagnostic ignored "-Wstringop-truncation"
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wuse-after-free"
/* A deleted assignment must not leave what was on the stack, even with a compiler that is started by its full path. */
#if __GNUC__ >= 12
#pragma GCC optimize("trivial-auto-var-init=zero")
#endif
#endif

/* A C++ compiler may assume that no function ends without its value, and so undo the deletion of a `return`. */
#ifdef __cplusplus
#define MENDBENCH_NO_VALUE __builtin_trap()
#else
#define MENDBENCH_NO_VALUE
#endif
