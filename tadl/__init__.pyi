# What __init__.py imports on first use, for editors and type checkers.

from tadl.detector import Detector as Detector
from tadl.detector import load as load
from tadl.drift import Drift as Drift
from tadl.drift.topics import Topic as Topic
from tadl.encoders.date import DATEEncoder as DATEEncoder
from tadl.encoders.fasttext import FastText as FastText
from tadl.encoders.given import NoEncoder as NoEncoder
from tadl.encoders.ppmi import PPMI as PPMI
from tadl.encoders.static import Static as Static
from tadl.encoders.tfidf import TfIdf as TfIdf
from tadl.encoders.transformer import Transformer as Transformer
from tadl.encoders.tuned import Tuned as Tuned
from tadl.encoders.vector_file import VectorFile as VectorFile
from tadl.explanation import Explanation as Explanation
from tadl.messages import TadlError as TadlError
from tadl.models.ae import AutoEncoder as AutoEncoder
from tadl.models.cvdd import CVDD as CVDD
from tadl.models.date import DATE as DATE
from tadl.models.fate import FATE as FATE
from tadl.models.fusion import Fusion as Fusion
from tadl.models.gmm import GMM as GMM
from tadl.models.iforest import IForest as IForest
from tadl.models.knn import KNN as KNN
from tadl.models.likelihood import LikelihoodRatio as LikelihoodRatio
from tadl.models.lof import LOF as LOF
from tadl.models.lsa import LSA as LSA
from tadl.models.lunar import LUNAR as LUNAR
from tadl.models.mahalanobis import Mahalanobis as Mahalanobis
from tadl.models.ocsvm import OCSVM as OCSVM
from tadl.models.prompt import Prompt as Prompt
from tadl.models.pyod import PyOD as PyOD
from tadl.models.softmax import Softmax as Softmax
from tadl.models.svdd import DeepSVDD as DeepSVDD
from tadl.models.tonmf import TONMF as TONMF
from tadl.ranking import rank as rank
from tadl.transforms import Identity as Identity
from tadl.transforms.flow import Flow as Flow
from tadl.transforms.whitening import PCA as PCA
from tadl.transforms.whitening import ZCA as ZCA
from tadl.transforms.whitening import Variance as Variance
from tadl.transforms.zeroing import ZeroSigma as ZeroSigma
from tadl.transforms.zeroing import ZeroTop as ZeroTop

__version__: str
