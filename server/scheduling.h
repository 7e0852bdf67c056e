/* Keeps hits quick while every processor compiles. */
#pragma once

/* Tells the kernel that a thread that wakes goes before the calling thread, and before any that it starts.
 * They keep a third of an ordinary thread's weight, so a busy machine does not starve them. */
void scheduling_yield_to_wakers(void);
