import dataclasses


@dataclasses.dataclass
class Config:
    """`num_sms` is the number of work-groups for prefill. The rest tune DeepEP's own queues."""

    num_sms: int = 20
    num_max_nvl_chunked_send_tokens: int = 6
    num_max_nvl_chunked_recv_tokens: int = 256
    num_max_rdma_chunked_send_tokens: int = 6
    num_max_rdma_chunked_recv_tokens: int = 256

    def get_nvl_buffer_size_hint(self, hidden_bytes: int, num_ranks: int) -> int:
        """Zero, since a Buffer takes what it needs when it first sees a shape."""
        return 0

    get_rdma_buffer_size_hint = get_nvl_buffer_size_hint
