"""The firmware's sources as a board needs them: every name that remains costs it heap.

MicroPython folds a `const` only within its own module, and keeps each public one as a global.
Here they become numbers in every module, which also spares the look-ups.
"""

import ast
import re
from collections.abc import Mapping

# MicroPython's compiler knows const and the pointers by name.
_CPYTHON_ONLY = re.compile(
    r"TYPE_CHECKING = False|if TYPE_CHECKING:.*|from micropython import const|from \.pointers .*",
    re.DOTALL,
)


def lean_sources(sources: Mapping[str, bytes]) -> dict[str, str]:
    """By file name."""
    trees = {name.removesuffix(".py"): ast.parse(source) for name, source in sources.items()}
    constants = {module: _take_constants(tree) for module, tree in trees.items()}
    for module, tree in trees.items():
        _Inliner(constants, module).visit(tree)
    # A module that is loaded by its name still has to hold what is asked of it.
    asked = {
        node.attr
        for tree in trees.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
    }
    lean = {}
    for module, tree in trees.items():
        _ImportPruner(tree, constants).visit(tree)
        kept = [f"{name} = {value}" for name, value in constants[module].items() if name in asked]
        lean[f"{module}.py"] = "\n".join([*kept, ast.unparse(tree), ""])
    return lean


def _take_constants(tree: ast.Module) -> dict[str, int]:
    """Removes their statements from the tree, with those that only CPython needs."""
    found: dict[str, int] = {}
    body: list[ast.stmt] = []
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("const"), [value])):
                found[name] = eval(ast.unparse(value), {}, found)
            case ast.Assign() | ast.If() | ast.ImportFrom():
                if not _CPYTHON_ONLY.fullmatch(ast.unparse(statement)):
                    body.append(statement)
            case _:
                body.append(statement)
    tree.body = body
    return found


class _Inliner(ast.NodeTransformer):
    def __init__(self, constants: Mapping[str, Mapping[str, int]], module: str) -> None:
        self._constants = constants
        self._values = dict(constants[module])

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        for alias in node.names if node.level else ():
            here = alias.asname or alias.name
            if node.module is None:
                self._values |= {f"{here}.{n}": v for n, v in self._constants[alias.name].items()}
            elif alias.name in self._constants[node.module]:
                self._values[here] = self._constants[node.module][alias.name]
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._number(node.id) or node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = node.value.id if isinstance(node.value, ast.Name) else ""
        return self._number(f"{owner}.{node.attr}") or self.generic_visit(node)

    def _number(self, name: str) -> ast.AST | None:
        if name not in self._values:
            return None
        # Parsed, so that a negative number keeps its brackets.
        return ast.parse(repr(self._values[name]), mode="eval").body


class _ImportPruner(ast.NodeTransformer):
    """Drops the imports that served constants alone, so that their modules need not load."""

    def __init__(self, tree: ast.Module, constants: Mapping[str, Mapping[str, int]]) -> None:
        self._constants = constants
        self._used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if node.level and node.module:
            node.names = [a for a in node.names if a.name not in self._constants[node.module]]
        elif node.level:
            node.names = [a for a in node.names if (a.asname or a.name) in self._used]
        return node if node.names else ast.Pass()
