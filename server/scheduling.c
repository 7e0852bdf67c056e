#include "server/scheduling.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { POLICY_OTHER = 0, SLICE_NANOSECONDS = 20 * 1000 * 1000, NICER = 5 };

/* The kernel's struct sched_attr, which older C libraries lack. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
} Attributes;

/* Since Linux 6.12 a thread with a shorter time slice goes first. Older kernels ignore the slice. */
void scheduling_yield_to_wakers(void)
{
    static _Thread_local bool is_done;
    Attributes attributes = {0};
    if (is_done || syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != POLICY_OTHER)
        return;
    is_done = true;
    attributes.runtime = SLICE_NANOSECONDS;
    attributes.nice += NICER; /* the kernel clamps it */
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
