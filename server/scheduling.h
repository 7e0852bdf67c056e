/* Keeps hits quick while every processor compiles. */
#pragma once

/* Tells the kernel that the calling thread, and any that it starts, may be interrupted at once by a thread
 * that wakes. Its share of the processor stays the same, so a busy machine does not starve it. */
void scheduling_yield_to_wakers(void);
