"""smelt_model: compiles a model in a hermetic action, to which remote caching and execution apply."""

def _model_path(ctx):
    if ctx.file.model.basename in ("saved_model.pb", "saved_model.pbtxt"):
        return ctx.file.model.dirname or "."
    return ctx.file.model.path

def _smelt_model_impl(ctx):
    out = ctx.outputs.out
    outputs = [out] + ctx.outputs.extra_outs
    if out.extension == "c":
        outputs.append(ctx.actions.declare_file(out.basename[:-1] + "h", sibling = out))

    arguments = ctx.actions.args()
    arguments.add_all([ctx.file._script, ctx.file._smelt, _model_path(ctx), "-o", out])
    arguments.add_all([ctx.expand_location(flag, ctx.attr.data) for flag in ctx.attr.flags])
    ctx.actions.run(
        executable = "/bin/sh",
        arguments = [arguments],
        inputs = [ctx.file.model] + ctx.files.data,
        tools = [ctx.file._script, ctx.file._smelt] + ctx.files._runtime,
        outputs = outputs,
        env = {"PATH": "/usr/bin:/bin"},
        mnemonic = "SmeltCompile",
        progress_message = "Compiling the model " + ctx.file.model.short_path,
    )
    return [DefaultInfo(files = depset(outputs), runfiles = ctx.runfiles(outputs))]

smelt_model = rule(
    implementation = _smelt_model_impl,
    attrs = {
        "model": attr.label(allow_single_file = True, mandatory = True, doc = "The model's file, or its saved_model.pb"),
        "data": attr.label_list(allow_files = True, doc = "Its other files, and those that flags name"),
        "out": attr.output(mandatory = True, doc = "The artifact; a .c file comes with its .h"),
        "extra_outs": attr.output_list(doc = "Further outputs, such as that of --weights"),
        "flags": attr.string_list(doc = "Flags of `smelt compile`, with $(location ...) expanded"),
        "_script": attr.label(default = Label("//:compile.sh"), allow_single_file = True, cfg = "exec"),
        "_smelt": attr.label(default = Label("//:bin/smelt"), allow_single_file = True, cfg = "exec"),
        "_runtime": attr.label(default = Label("//:runtime"), cfg = "exec"),
    },
)
