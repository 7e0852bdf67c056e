/* Modules, types and attributes, from and to text. */
#include "compiler/ir/text.h"
#include "compiler/api/api.h"
#include "compiler/ir/op_parser.h"
#include "compiler/ir/verify.h"

/* On a copy, since the IR may point into what it was parsed from. */
static Parser parser_of(SmeltIr *ir, const char *name, const char *string)
{
    Text text = text_of(text_to_string(ir->context->arena, text_of(string)));
    return (Parser){
        .context = ir->context, .file = name, .text = text, .next = text.data, .end = text.data + text.size};
}

static bool reached_end(Parser *p)
{
    if (scan_peek(p))
        scan_error(p, p->next, "expected nothing more");
    return !failed(p->context);
}

const Type *api_parse_type(SmeltIr *ir, const char *text)
{
    if (!api_given(ir, text, "type"))
        return NULL;
    Parser p = parser_of(ir, "<type>", text);
    const Type *type = parse_type(&p);
    return reached_end(&p) ? type : NULL;
}

const Type *const *api_parse_types(SmeltIr *ir, const char *text, int *count)
{
    Parser p = parser_of(ir, "<types>", text);
    TypeList types = parse_types(&p);
    *count = reached_end(&p) ? (int)types.count : 0;
    return types.items;
}

const Attr *api_parse_attribute(SmeltIr *ir, const char *text)
{
    Parser p = parser_of(ir, "<attribute>", text);
    const Attr *attr = parse_attribute(&p);
    return reached_end(&p) ? attr : NULL;
}

Attrs api_parse_attributes(SmeltIr *ir, const char *text)
{
    Parser p = parser_of(ir, "<attributes>", text);
    Attrs attrs = scan_peek(&p) ? parse_dictionary(&p) : NO_ATTRS;
    return reached_end(&p) ? attrs : NO_ATTRS;
}

static bool verify(Context *context, Op *module)
{
    context_forget(context);
    verify_module(context, module);
    context_forget(context);
    return !failed(context);
}

SmeltIrOp *smelt_ir_parse(SmeltIr *ir, const char *text, size_t size)
{
    API_ENTER(ir, NULL);
    Context *context = ir->context;
    if (size && !api_given(ir, text, "text"))
        return NULL;
    uint64_t changes = context->changes;
    char *copy = text_to_string(context->arena, (Text){size ? text : "", size});
    Op *module = parse_module(context, "<text>", (Text){copy, size});
    for (size_t i = 0; i < context->dialect_count && module && !failed(context); i++)
        if (context->dialects[i]->adopt)
            context->dialects[i]->adopt(context, module);
    context->changes = changes; /* a job's own module is as it was */
    return module && !failed(context) && verify(context, module) ? api_op_handle(ir, module) : NULL;
}

static bool append_printed(void *buffer, const char *file, const void *data, size_t size)
{
    (void)file;
    buffer_append(buffer, data, size);
    return true;
}

const char *smelt_ir_print(SmeltIr *ir, SmeltIrOp *module, bool full)
{
    API_ENTER(ir, NULL);
    const Op *op = api_op_of_kind(ir, module, &module_info);
    if (!op)
        return NULL;
    ir->printed.arena = ir->context->arena;
    ir->printed.size = 0;
    if (full)
        write_module(ir->context, op, &(ArtifactSink){.write = append_printed, .user = &ir->printed}, "",
                     CONSTANTS_AS_RESOURCES);
    else
        print_module(ir->context, op, &ir->printed);
    return failed(ir->context) ? NULL : buffer_string(&ir->printed);
}

bool smelt_ir_verify(SmeltIr *ir, SmeltIrOp *module)
{
    API_ENTER(ir, false);
    Op *op = api_op_of_kind(ir, module, &module_info);
    return op && verify(ir->context, op);
}
