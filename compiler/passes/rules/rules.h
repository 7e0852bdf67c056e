/* Users' rewrite rules: `pattern -> replacement if guards`. docs/rules.md has the language. */
#pragma once

#include "compiler/ir/pass.h"
#include "compiler/nn/nn.h"

enum { MAX_RULES = 1000, MAX_RULE_TERMS = 200, MAX_COMMUTATIVE_OPS = 10, MAX_RULE_GUARDS = 32 };
enum { NO_CAPTURE = -1 };

/* A number, or lists of numbers nested to its shape. */
typedef struct {
    Shape shape;
    const double *reals;
    const int64_t *integers; /* the same, exactly; NULL unless all are whole */
    Element element;         /* ELEMENT_OPAQUE where it is left to the context */
} Literal;

typedef struct {
    const char *name;
    const Attr *value; /* NULL for a capture */
    int capture;
} TermAttr;

typedef enum {
    TERM_CAPTURE, /* x, or _ */
    TERM_REST,    /* xs...: all further operands */
    TERM_LITERAL,
    TERM_OP,
} TermKind;

typedef struct Term Term;

struct Term {
    TermKind kind;
    int capture; /* what it binds or stands for; an op in a pattern may have one too */
    bool binds;  /* this is the capture's first mention */
    Literal literal;

    const OpInfo *info;
    VECTOR(Term *) operands;
    VECTOR(TermAttr) attributes;
    int other_attributes; /* the capture in **name */
    int result;           /* in op(...)[result] */
    const Type *type;     /* of a custom call's result, if it is given */

    /* In a pattern: its index in Rule.pattern, and whose operand it is. */
    int index, position;
    const Term *parent;
};

typedef enum { CAPTURES_VALUE, CAPTURES_VALUES, CAPTURES_ATTR, CAPTURES_ATTRS } CaptureKind;

typedef struct {
    Text name;
    CaptureKind kind;
} Capture;

/* What a guard can ask about. */
typedef enum {
    PROBE_NUMBER,
    PROBE_ELEMENT, /* f32 */
    PROBE_CAPTURE, /* an attribute's number, or the one that fills a constant */
    PROBE_RANK,
    PROBE_DIM,
    PROBE_TYPE,
    PROBE_CONSTANT,
    PROBE_ONE_USE,
} ProbeKind;

typedef struct {
    ProbeKind kind;
    int capture;
    double number; /* also a dim's axis, and an element */
} Probe;

enum { IF_LESS = 1, IF_EQUAL = 2, IF_GREATER = 4 };

typedef struct {
    Probe left, right;
    unsigned holds_if;
    bool is_negated;
} Guard;

typedef struct {
    const char *text;       /* on one line, without comments or needless spaces */
    VECTOR(Term *) pattern; /* the root first, and each op before its operands */
    const Term *replacement;
    VECTOR(Guard) guards;
    VECTOR(Capture) captures;
} Rule;

typedef VECTOR(Rule) Rules;

/* What a match found. */
typedef struct {
    Value *value;
    Values values;
    const Attr *attr;
    Attrs attrs;
} Bound;

typedef struct {
    Context *context;
    const Rule *rule;
    Op *ops[MAX_RULE_TERMS];         /* by a pattern term's index */
    bool is_swapped[MAX_RULE_TERMS]; /* likewise: it matched with its two operands exchanged */
    Bound bound[MAX_RULE_TERMS];     /* by capture */
} Match;

/* parse.c: appends the rules of a text, which `file` names in errors. */
bool rules_parse(Context *context, const char *file, Text text, Rules *rules);
const char *rules_print(Context *context, const Rules *rules);

/* match.c */
bool rule_matches(Match *match, const Rule *rule, Op *root);
/* The attributes of a matched op that its term does not mention. */
Attrs unmentioned_attributes(const Match *match, const Term *term);
/* What a rule gives for an attribute of such an op, with any negative axis counted from the end. */
const Attr *with_axes_counted(Context *context, const OpInfo *info, Values operands, const char *name,
                              const Attr *attr);

/* replace.c: builds the replacement and gives it the root's uses. */
void rule_replace(const Match *match);

extern const Pass apply_rules_pass;
