/* The parts of the analysis behind known.h.
 *
 * Contents depend on sizes (through nn.shape) and sizes on contents (through nn.reshape), to any depth, so
 * one explicit stack of goals serves both. A rule asks for what it needs; if anything is missing it gives up,
 * and is run again once the goals that it pushed are met. */
#pragma once

#include "compiler/nn/known.h"

typedef enum { CONTENTS, SIZES } Question;

typedef struct Fact {
    bool answered[2];
    const Constant *constant;
    Entries entries;
    const Entry *sizes; /* one for each axis */
} Fact;

typedef struct {
    Value *value;
    Question question;
} Goal;

typedef struct {
    Context *context;
    VECTOR(Goal) goals;
    bool waiting;
} Solver;

/* The value's facts with that question answered; or, with `waiting` set, facts that say nothing. */
const Fact *facts_ask(Solver *solver, Value *value, Question question);
Entry facts_size(Solver *solver, Value *value, int axis);

static inline Entry known_entry(int64_t number)
{
    return (Entry){.is_known = true, .number = number};
}

/* The entries of a result whose type allows them, or NULL if nothing is known. */
const Entry *derive_entries(Solver *solver, Value *result);
/* The size of an unknown axis of a result, as that of an earlier tensor; or an entry that says nothing. */
Entry derive_size(Solver *solver, Value *result, int axis);
