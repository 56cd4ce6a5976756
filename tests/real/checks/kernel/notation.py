"""Write terms and statements as text. Python's own parser reads it, and nothing rewrites it."""

import ast

from sage.all import QQ

from sagemath_mcp.worker.checks.kernel import terms
from sagemath_mcp.worker.checks.kernel.functions import build
from sagemath_mcp.worker.checks.kernel.statements import All, Relation, Some, Statement, sides_in

OPERATORS = {
    ast.Add: terms.add,
    ast.Sub: terms.subtract,
    ast.Mult: terms.multiply,
    ast.Div: terms.divide,
    ast.Pow: terms.power,
}
SYMBOLS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
CONSTANTS = {"pi": terms.PI, "I": terms.I, "oo": terms.infinity(1)}


def parse(text):
    return read(ast.parse(text.replace("^", "**"), mode="eval").body)


def read(node):
    if isinstance(node, ast.Constant):
        return terms.number(QQ(node.value))
    if isinstance(node, ast.Name):
        return CONSTANTS.get(node.id) or terms.variable(node.id)
    if isinstance(node, ast.UnaryOp):
        inner = read(node.operand)
        return terms.infinity(-1) if inner.op == "infinity" else terms.negate(inner)
    if isinstance(node, ast.BinOp):
        return OPERATORS[type(node.op)](read(node.left), read(node.right))
    if isinstance(node, ast.Compare):
        return Relation(read(node.left), SYMBOLS[type(node.ops[0])], read(node.comparators[0]))
    if isinstance(node, ast.BoolOp):
        return (All if isinstance(node.op, ast.And) else Some)(tuple(map(read, node.values)))
    return build(node.func.id, *map(read, node.args))


def statement(goal, *hypotheses, **kinds):
    """A variable is real unless its kind is given."""
    goal, *hypotheses = map(parse, (goal, *hypotheses))
    names = terms.variables(*sides_in(goal, *hypotheses))
    return Statement({**dict.fromkeys(names, "real"), **kinds}, tuple(hypotheses), goal)
