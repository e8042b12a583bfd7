from .api import check as check
from .api import compare as compare
from .api import demo as demo
from .api import evaluate as evaluate
from .api import explain as explain
from .api import extract_features as extract_features
from .api import figures as figures
from .api import load as load
from .api import reproduce as reproduce
from .api import train as train
from .datasets.reader import read_study as read_study
from .deploy.predict import PredictionWarning as PredictionWarning
from .errors import InputError as InputError
from .evaluation.results import Results as Results
from .features.blocks import Features as Features
from .live.replay import replay as replay
from .models.networks.samples import takes_samples as takes_samples
from .study.study import Study as Study
from .trained import TrainedModel as TrainedModel

__version__: str
