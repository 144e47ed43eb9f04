from .compare.evaluation import Evaluation as Evaluation
from .compare.measures import overlap as overlap
from .compare.report import write_report as write_report
from .errors import Cancelled as Cancelled
from .errors import Error as Error
from .errors import InputError as InputError
from .labels import Dataset as Dataset
from .labels import Flag as Flag
from .labels import ImageRecord as ImageRecord
from .labels import Kind as Kind
from .labels import LabelClass as LabelClass
from .labels import Shapes as Shapes
from .workflows.convert import export as export
from .workflows.convert import info as info
from .workflows.evaluate import evaluate as evaluate
from .workflows.gpu import GpuStatus as GpuStatus
from .workflows.gpu import disable_gpu as disable_gpu
from .workflows.gpu import enable_gpu as enable_gpu
from .workflows.gpu import gpu_status as gpu_status
from .workflows.prelabel import predict as predict
from .workflows.sources import import_labels as import_labels
from .workflows.sources import load as load
from .workflows.tighten import tighten as tighten
from .workflows.train import train as train

__version__: str
