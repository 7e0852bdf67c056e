"""Small text GraphDefs."""

FLOAT = "type: DT_FLOAT"


def node(name: str, op: str, *inputs: str, **attributes: str) -> str:
    fields = [f'name: "{name}"', f'op: "{op}"', *(f'input: "{source}"' for source in inputs)]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()]
    return "node { " + " ".join(fields) + " }\n"


def float_op(name: str, op: str, *inputs: str) -> str:
    return node(name, op, *inputs, T=FLOAT)


def placeholder(name: str, *shape: int) -> str:
    dimensions = " ".join(f"dim {{ size: {size} }}" for size in shape)
    return node(name, "Placeholder", dtype=FLOAT, shape=f"shape {{ {dimensions} }}")
