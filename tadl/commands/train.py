"""`tadl train`."""

from tadl.commands.options import READING_HELP
from tadl.messages import printable
from tadl.settings.config import as_yaml, configure
from tadl.settings.overrides import parse, parse_choices

HELP = f"""\
Fit a detector on normal texts, test it if there are labels, and save it as a run folder.

  tadl train data=tickets.csv out=my-detector
  tadl train data=tickets.csv data.category_column=queue
  tadl train data=mail.csv data.label_column=kind normal_class=ham
  tadl train model=date data=agnews normal_class=2
  tadl train -m model=cvdd model.heads=1,3,5 seed=0,1

  data=              A file, a folder, - for standard input, or a named set. The default is a bundled sample.
  out=               The run folder. The default is a new one under runs/.
  model=             A name from tadl list, your own module.Class, or a YAML file. model.<setting>= changes it.
  encoder=           The same, or a hub id or a folder. By default the model chooses.
  transform=         The same. The default is none.
  false_alarm_rate=  The share of fresh normal texts that may be flagged. The default is 0.05.
  prepare=           false reads texts as they are, with their markup, footers and a log's variable parts.
  calibration=       The share of the texts held out to set the threshold, or auto. 0 gives scores only.
  data.category_column=
                     A column with a label for each normal text, such as its queue. For a named set, label.
  anomalies=         A file of a few known bad texts.
  unlabelled=        A file with the batch to be screened, to adapt to.
  keep_text=         false keeps the training text out of the run folder.
  normal_class=      The normal labels: values of data.label_column, or a named set's classes.
  known_anomalies=   How many anomalies to draw from the labelled rows and give to the fit, for experiments.
  contamination=     The share of anomalies to mix into training, for experiments.
  validation=        The share of the labelled training rows to set aside for a validation metric.
  seed=              Fixes every random choice.
  trainer.<name>=    Arguments for Lightning's Trainer, such as trainer.max_epochs=2.
  logger=            csv or wandb.
  launcher=          local or ray, for the jobs of -m.
  -m, --multirun     Run every combination of the values that commas separate.
  --cfg              Print every setting, and stop.

{READING_HELP}"""

GRID_FLAGS, PRINT_FLAGS = {"-m", "--multirun"}, {"--cfg", "job"}  # Hydra writes the last as `--cfg job`


def run(arguments: list[str]) -> None:
    settings = [argument for argument in arguments if argument not in GRID_FLAGS | PRINT_FLAGS]
    if GRID_FLAGS.intersection(arguments):
        from tadl.experiments.sweep import run_grid

        run_grid(parse_choices(settings))
        return
    config = configure(parse(settings))
    if "--cfg" in arguments:
        print(printable(as_yaml(config)))
        return
    from tadl.workflows.training import train

    train(config)
