"""DeepEP's first-version API, as vLLM and SGLang call it, on gdashmem's expert parallelism."""

import torch

from gdashmem.deep_ep._buffer import Buffer
from gdashmem.deep_ep._config import Config
from gdashmem.deep_ep._events import EventHandle, EventOverlap

topk_idx_t = torch.int64

__all__ = ["Buffer", "Config", "EventHandle", "EventOverlap", "topk_idx_t"]
