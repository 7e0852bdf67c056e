/* What the processor can do. The C library already knows, and asking again is slow in a virtual machine. */
#pragma once

#if defined(__x86_64__) && __has_include(<sys/platform/x86.h>)
#include <sys/platform/x86.h>
#define PROCESSOR_IS_X86 1
#else
#define PROCESSOR_IS_X86 0
#endif
