/* Decides which job runs next, and with how much memory. All on the loop's thread.
 *
 * Clients take turns: a job's turn is one after its client's last, or the present one. A job starts once
 * there is a thread for it and its allowance fits into the memory that running jobs leave. Replays for full
 * dumps have threads of their own, so that they wait for no compile. */
#pragma once

#include "proto/status.h"
#include "server/pool.h"
#include "server/rpc.h"
#include "server/settings.h"

typedef struct Job Job;

/* A job's part in the queue. */
typedef struct {
    enum { PLACE_NONE, PLACE_WAITING, PLACE_RUNNING } state;
    PeerId peer; /* stands for a client that gave no name */
    uint64_t turn;
    size_t inline_bytes, allowance;
    uint64_t serial; /* running: its number among the starts; waiting: the next start's when it first did not
                        fit */
    uint64_t since;  /* running: when it started, by the loop's clock */
    TAILQ_ENTRY(Job) link;
} Place;

typedef struct {
    Pool *threads;
    size_t capacity, running;
    uint64_t turn;
    TAILQ_HEAD(WaitingJobs, Job) waiting;
} Lane;

typedef struct {
    uv_loop_t *loop;
    Lane compiles, dumps;
    TAILQ_HEAD(RunningJobs, Job) running;
    size_t length, max_length, inline_bytes; /* of the jobs that wait */
    size_t memory, job_memory, reserved;
    uint64_t starts, usual_ms;
} Queue;

/* `machine_memory` is what the process may use. The queue is to be closed in any case. */
bool queue_open(Queue *queue, uv_loop_t *loop, const Settings *settings, size_t workers,
                size_t machine_memory);
void queue_close(Queue *queue);

/* Gives a new job its allowance. */
void queue_prepare(const Queue *queue, Job *job, PeerId peer);
/* 0 if there is room for the job, or else the milliseconds after which there may be. */
int queue_retry_time(const Queue *queue, const Job *job);
/* The jobs that wait hold so much in memory that a job which can do without should not add to it. */
bool queue_is_laden(const Queue *queue);
/* Gives the job's task to a thread when its turn has come. */
void queue_add(Queue *queue, Job *job);
/* Takes out a job that waits, or whose task is done. */
void queue_remove(Queue *queue, Job *job);
/* For a job that has run out of memory, and is to be added again. */
void queue_raise_allowance(const Queue *queue, Job *job);
