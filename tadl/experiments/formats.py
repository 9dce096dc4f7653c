"""A finished table, in Markdown and in LaTeX."""

import re
from dataclasses import dataclass, field

import pandas as pd
from tabulate import LATEX_ESCAPE_RULES

_SIGNS = {"±": r"$\pm$", "†": r"\dag{}", "‡": r"\ddag{}", "ν": r"$\nu$", "σ": r"$\sigma$", "[": "{[}"}
_TO_LATEX = str.maketrans(LATEX_ESCAPE_RULES | _SIGNS)


@dataclass
class Table:
    title: str
    cells: pd.DataFrame  # of strings
    caption: str
    best: set[tuple[int, int]] = field(default_factory=set)  # rows and columns, whose figures LaTeX sets in bold

    def markdown(self) -> str:
        cells = self.cells.map(lambda text: text.replace("|", "/"))  # which would end a cell
        return f"## {self.title}\n\n{cells.to_markdown(index=False, disable_numparse=True)}\n\n{self.caption}\n"

    def latex(self) -> str:
        body = [[text.translate(_TO_LATEX) for text in row] for row in self.cells.to_numpy()]
        for row, column in self.best:
            body[row][column] = re.sub(r"^[-\d.,]+", r"\\textbf{\g<0>}", body[row][column])
        header = [name.translate(_TO_LATEX) for name in self.cells.columns]
        first, *others = (" & ".join(row) + r" \\" for row in [header, *body])
        caption = f"{self.title}. {self.caption}{' The best is in bold.' * bool(self.best)}".translate(_TO_LATEX)
        label = "-".join(re.findall("[a-z0-9]+", self.title.lower()))
        lines = [r"\begin{table}", r"\centering\small", rf"\begin{{tabular}}{{{'l' * len(header)}}}", r"\toprule"]
        lines += [first, r"\midrule", *others, r"\bottomrule", r"\end{tabular}"]
        return "\n".join([*lines, rf"\caption{{{caption}}}", rf"\label{{tab:{label}}}", r"\end{table}", ""])
