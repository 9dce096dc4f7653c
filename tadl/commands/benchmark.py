"""`tadl benchmark`."""

from tadl.settings.overrides import parse_choices

HELP = """\
Run a suite of jobs, and write its tables and figures.

  tadl benchmark suite=quick out=results
  tadl benchmark suite=quick method=fusion,knn,mymodule.MyModel add=mymodule.MyModel model.k=3
  tadl benchmark suite=quick data=mail.xlsx data.label_column=kind normal_class=ham

  suite=     A suite from tadl list, or a YAML file of your own. The default is quick.
  out=       The folder for results.csv, results.md, results.tex, results.html and figures/. The default is results.
  add=       More models, encoders or transforms for the tables: names, your own module.Class, or YAML files.
             A setting of theirs, such as model.k=3, is set for them alone.
  data=      Some of the suite's data sets, or else a labelled file or data set of your own to run it on.
  dry_run=   true: only count the selected jobs, and those of them that have yet to run.
  launcher=  local or ray.

A key that the suite varies, such as method, seed, family or language, selects among its jobs. Any other key of
tadl train is set for every selected job. A rerun repeats only what did not finish."""


def run(arguments: list[str]) -> None:
    choices = parse_choices(arguments)
    from tadl.experiments.suite import run_suite

    run_suite(choices)
