"""The names under which classes are saved. A saved file never chooses code to import.

A name here never changes, so its class is free to move or be renamed. Any other class is saved with its module,
and so is never taken for one of these.
"""

import sys
from collections.abc import Iterator

from tadl.component import Component
from tadl.messages import TadlError, excerpt
from tadl.settings import parts

CLASSES = {
    "Allowance": "tadl.models.fusion.views.allowance.Allowance",
    "AutoEncoder": "tadl.models.ae.AutoEncoder",
    "Boilerplate": "tadl.text.boilerplate.Boilerplate",
    "CVDD": "tadl.models.cvdd.CVDD",
    "Centre": "tadl.models.fusion.views.centre.Centre",
    "Contrast": "tadl.calibration.contrast.Contrast",
    "Correction": "tadl.calibration.correction.Correction",
    "Counts": "tadl.models.fusion.counts.Counts",
    "DATE": "tadl.models.date.DATE",
    "DATEEncoder": "tadl.encoders.date.DATEEncoder",
    "DeepSVDD": "tadl.models.svdd.DeepSVDD",
    "Detector": "tadl.detector.Detector",
    "Doubt": "tadl.models.fusion.views.doubt.Doubt",
    "FATE": "tadl.models.fate.FATE",
    "FastText": "tadl.encoders.fasttext.FastText",
    "Floor": "tadl.calibration.floor.Floor",
    "Flow": "tadl.transforms.flow.Flow",
    "Form": "tadl.models.fusion.views.form.Form",
    "Fusion": "tadl.models.fusion.Fusion",
    "GMM": "tadl.models.gmm.GMM",
    "IForest": "tadl.models.iforest.IForest",
    "Identity": "tadl.transforms.Identity",
    "Index": "tadl.compute.neighbours.Index",
    "KNN": "tadl.models.knn.KNN",
    "Keywords": "tadl.models.fusion.views.keywords.Keywords",
    "LOF": "tadl.models.lof.LOF",
    "LSA": "tadl.models.lsa.LSA",
    "LUNAR": "tadl.models.lunar.LUNAR",
    "Learner": "tadl.models.learner.Learner",
    "Ledger": "tadl.calibration.ledger.Ledger",
    "LikelihoodRatio": "tadl.models.likelihood.LikelihoodRatio",
    "Likeness": "tadl.models.fusion.views.known.Known",
    "Mahalanobis": "tadl.models.mahalanobis.Mahalanobis",
    "Meaning": "tadl.models.fusion.views.meaning.Meaning",
    "NoEncoder": "tadl.encoders.given.NoEncoder",
    "Novelty": "tadl.calibration.novelty.Novelty",
    "OCSVM": "tadl.models.ocsvm.OCSVM",
    "PCA": "tadl.transforms.whitening.PCA",
    "PPMI": "tadl.encoders.ppmi.PPMI",
    "Passage": "tadl.models.fusion.views.passage.Passage",
    "Pipeline": "tadl.pipeline.Pipeline",
    "Preparer": "tadl.text.preparation.Preparer",
    "Pretrained": "tadl.models.fusion.views.pretrained.Pretrained",
    "Prompt": "tadl.models.prompt.Prompt",
    "PyOD": "tadl.models.pyod.PyOD",
    "ReferenceSet": "tadl.calibration.reference.ReferenceSet",
    "Screening": "tadl.calibration.screening.Screening",
    "Softmax": "tadl.models.softmax.Softmax",
    "Sparsity": "tadl.models.fusion.views.sparsity.Sparsity",
    "Static": "tadl.encoders.static.Static",
    "Syntax": "tadl.models.fusion.views.syntax.Syntax",
    "TONMF": "tadl.models.tonmf.TONMF",
    "Templates": "tadl.text.templates.Templates",
    "TfIdf": "tadl.encoders.tfidf.TfIdf",
    "Transformer": "tadl.encoders.transformer.Transformer",
    "Tuned": "tadl.encoders.tuned.Tuned",
    "Unwrapper": "tadl.text.preparation.Unwrapper",
    "Variance": "tadl.transforms.whitening.Variance",
    "VectorFile": "tadl.encoders.vector_file.VectorFile",
    "Verdicts": "tadl.calibration.verdicts.Verdicts",
    "Vocabulary": "tadl.models.vocabulary.Vocabulary",
    "WithoutTimestamps": "tadl.text.format1.WithoutTimestamps",
    "Wording": "tadl.models.fusion.views.wording.Wording",
    "ZCA": "tadl.transforms.whitening.ZCA",
    "ZeroSigma": "tadl.transforms.zeroing.ZeroSigma",
    "ZeroTop": "tadl.transforms.zeroing.ZeroTop",
}
_NAMES = {path: name for name, path in CLASSES.items()}


class UnknownClass(TadlError):
    """A saved detector uses a class of the user's that is not at hand."""


def name_of(cls: type) -> str:
    path = f"{cls.__module__}.{cls.__name__}"
    return _NAMES.get(path, path)


def class_named(name: str) -> type[Component]:
    return parts.import_class(CLASSES[name]) if name in CLASSES else users_class(name)


def users_class(name: str) -> type[Component]:
    """The class that a preset declares, or that is already imported. It may have moved to another module."""
    module, _, last = name.rpartition(".")
    declared = [parts.import_class(target) for target in parts.targets() if target.endswith(f".{last}")]
    namesakes = {cls: name_of(cls) for cls in [*_descendants(Component), *declared] if cls.__name__ == last}
    # A notebook may define a class again. Of two with one path, the one that its module now holds is kept.
    current_last = sorted(namesakes, key=lambda cls: getattr(sys.modules.get(cls.__module__), last, None) is cls)
    foreign = {namesakes[cls]: cls for cls in current_last if namesakes[cls] not in CLASSES}
    if name in foreign:
        return foreign[name]
    if len(foreign) != 1:
        is_ours = module.partition(".")[0] == "tadl"
        example = excerpt(module) if module not in ("", "__main__") else "<its module>"
        remedy = (
            "Upgrade tadl" if is_ours else f"If you trust its code, add module={example}, or the path of its .py file"
        )
        raise UnknownClass(f"The detector uses the class {excerpt(name)}, which is not imported. {remedy}.")
    return foreign.popitem()[1]


def _descendants(cls: type[Component]) -> Iterator[type[Component]]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)
