"""Draws files from the grammars that bring their own terminals: PIR, GAALOPScript and GAPP."""

from functools import cache
from typing import NamedTuple

from lark import Lark

from stair.parser.files import grammar_file


class Language(NamedTuple):
    suffix: str
    # What is drawn stands in a file that defines names for it to use, so that it gets past the scope checks.
    rules: list[str]
    frame: str
    words: dict[str, list[str]]


_PIR_TYPES = ["f32"] * 20 + ["tensor<-1x8xf32>", "builtin.tensor<b>", "pd_op.tensor<0xi64>", "tensor<-3xf32>"]
_PIR_TYPES += ["tensor<>", "tensor<2xtensor<f32>>", "pd_op.tensor_array<f32>", "my.type<1>", "undefined", "f33"]
_PIR_OPS = ['"my.op"', "my.op", "pd_op.if", '"pd_op.while"', "pd_op.pylayer", "cf.yield", "builtin.combine", "op"]
_PIR_OPS += ["builtin.split", "builtin.module", "builtin.parameter", "pd_op.add", "func.func", "pir.null", '"a b"']
_NUMBERS = ["0", "1", "2", "3", "0.5", "1.", "007", "1e-999", "1e999", "9" * 20]

LANGUAGES = {
    "pir": Language(
        ".pir",
        ["start", "operation", "operation"],
        '{{\n(%0, %1) = "my.op" () {{}} : () -> f32, builtin.tensor<2xf32>\n{}\n}}',
        {
            "OP_NAME": _PIR_OPS,
            "VALUE": ["%0", "%1", "%2", "%3", "%arg_0", "%kwarg_x", "%é:"],
            "KEY": ["a", "b", "name", "stop_gradient", "sym_name", "pir.style", "é=", "0"],
            "TYPE": _PIR_TYPES,
            "WORD": ["true", "float32", "NCHW", "Undefined(AnyLayout)", "f32", "tensor<2xf32>", "word", "a()", "a<b>"],
            "STRING": ['""', '"a b"', r'"\""', r'"\"', '"é\n//"'],
            "NUMBER": [*_NUMBERS, "-1", "-0", "inf", "-nan", "2147483648"],
            "NUMBER_TAG": ["(Float)", "(Double)", "(Int32)", "(Int64)", "(Index)"],
            "COMPLEX_TAG": ["(Complex64)", "(Complex128)"],
            "ADDRESS": ["0x0", "0xFF", "0x" + "f" * 17],
            "PLACE": ["Place(cpu)", "Place(gpu:0)", "Place()", 'Place(")'],
            "FOREIGN": ["(my.attribute)[1, 2]", "{a:(1)}", '(my.attribute)"'],
            "COMMENT": ["// note\n"],
        },
    ),
    "gaalop": Language(
        ".clu",
        ["start", "statement", "statement", "macro"],
        "a = x * e1 + 2;\n{}\n?r = a + f();\nf = {{ y }}\n?s = f(a);\nf = {{ _P(1) }}",
        {
            "NAME": [*"abcfxy", "e1", "e2", "einf", "e0", "_P", "$", "Dual", "sqrt", "abs", "log", "fact", "VecN3"],
            "NUMBER": [*_NUMBERS, "1e300", "2e1", ".5f"],
            "MARK": ["?", "!"],
            "SLASH": ["/"],
            "NULL_SPACE": [":IPNS"],
            "PRAGMA": [
                f"#pragma {text}\n"
                for text in ("output a 1.0 e1^e2", "output r e9", "in2out x => r", "onlyEvaluate a", "normalize", "")
            ],
        },
    ),
    "gapp": Language(
        ".gapp",
        ["start", "instruction", "instruction", "instruction"],
        "assignInputsVector v = [x,y];\nresetMv m[4];\nresetMv tempmv0[1];\n{};",
        {
            "NAME": ["m", "m", "m", "v", "v", "tempmv0", "x", "$", "SQRT", "DIVISION"],
            "INDEX": ["0", "0", "1", "1", "3", "4", "-0", "-1", "32", "9" * 12],
            "NUMBER": [*_NUMBERS, "-1.5"],
            "INPUTS": ["assignInputsVector"],
            "RESET": ["resetMv"],
            "ASSIGN": ["assignMv"],
            "SET_MV": ["setMv"],
            "SET_VECTOR": ["setVector"],
            "DOT": ["dotVectors"],
            "CALCULATE": ["calculateMv"],
            "CALCULATE_COEFF": ["calculateMvCoeff"],
        },
    ),
}


@cache
def _grammar(language):
    return Lark(grammar_file(language).rules, parser="lalr")


def _words(language, name, chance, growth):
    """Rules with fewer parts that are rules are likelier the deeper they lie, so that a sentence ends."""
    grammar = _grammar(language)
    expansions = [rule.expansion for rule in grammar.rules if rule.origin.name == name]
    weights = [growth ** sum(not part.is_term for part in parts) for parts in expansions]
    for part in chance.choices(expansions, weights)[0]:
        if not part.is_term:
            yield from _words(language, part.name, chance, growth * 0.8)
        elif (pattern := grammar.get_terminal(part.name).pattern).type == "str":
            yield pattern.value
        else:
            yield chance.choice(LANGUAGES[language].words[part.name])


def drawn_file(language, chance):
    rule = chance.choice(LANGUAGES[language].rules)
    text = " ".join(_words(language, rule, chance, 1.0))
    return text if rule == "start" else LANGUAGES[language].frame.format(text)
