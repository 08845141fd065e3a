"""gdashmem.deep_ep, under the name that vLLM and SGLang import."""

from gdashmem.deep_ep import Buffer, Config, EventHandle, EventOverlap, topk_idx_t

__all__ = ["Buffer", "Config", "EventHandle", "EventOverlap", "topk_idx_t"]
