"""Call graphs too large to keep as files."""

TYPE = "tensor<f32>"


def chain(depth, calls):
    """Each function calls the next that many times."""
    text = ""
    for level in range(depth + 1):
        name = "@main" if level == 0 else f"private @f{level}"
        op = f'"nn.call"(%v{{}}) {{{{callee = @f{level + 1}}}}}' if level < depth else '"nn.neg"(%v{})'
        body = "".join(f"  %v{i + 1} = {op.format(i)} : ({TYPE}) -> {TYPE}\n" for i in range(calls))
        text += f"func.func {name}(%v0: {TYPE}) -> {TYPE} {{\n{body}  return %v{calls} : {TYPE}\n}}\n"
    return text


def test_deep_chain_of_calls(shared_smelt, tmp_path):
    model = tmp_path / "deep.mlir"
    model.write_text(chain(20_000, 1))
    text = shared_smelt("compile", model, "--pipeline", "inline", "-o", "-").stdout
    assert text.count("func.func") == 1
    assert text.count('"nn.neg"') == 1


def test_exponential_growth_is_refused(shared_smelt, tmp_path):
    model = tmp_path / "doubling.mlir"
    model.write_text(chain(80, 2))
    done = shared_smelt("compile", model, "--pipeline", "inline", "-o", "-", status=1)
    assert "would have more than 4000000 ops" in done.stderr
