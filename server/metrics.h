/* The daemon's figures in Prometheus's text format. */
#pragma once

#include "proto/messages.h"

enum { DURATION_BUCKETS = 10 };

/* Starts zeroed. */
typedef struct {
    int64_t counts[DURATION_BUCKETS + 1];
    int64_t microseconds;
} Durations;

void durations_add(Durations *durations, int64_t microseconds);

typedef struct {
    StatsReply stats;
    Durations compile_times;
    int64_t draining, start_time;
    bool has_store_figures, has_tier;
} Metrics;

/* Reads the process's own figures from /proc. */
void metrics_write(const Metrics *metrics, HeapBuffer *out);
