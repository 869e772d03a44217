"""The target for VideoCore IV kernels, as VC4C logs them."""

from pathlib import Path

from minspill.frontends.qpu.log import read_log
from minspill.frontends.qpu.lowering import Kernel, lower
from minspill.frontends.target import Source, Target
from minspill.ir.files import read_text
from minspill.ir.options import Options


class Qpu(Target[Kernel]):
    def read(self, path: Path, options: Options) -> Source[Kernel]:
        log = read_log(str(path), read_text(path))
        kernel = lower(log, log.kernel or path.name.split(".")[0], options)
        return Source((kernel.function,), kernel)
