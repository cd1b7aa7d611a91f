from .attestations import timestamps
from .authority import DEFAULT_TIMEOUT, Authority, authority_of, choose_authority, stamp
from .checkpoints import read_checkpoint, signer_of
from .owed import AwaitingFile, catch_up, instructions, what_to_send
from .proofs import Proven, check_proof, prove_event, prove_growth, read_proof
from .rfc3161 import as_pem, read_roots
from .verifier import StudyWitness, Trust, witness_of

__all__ = [
    "DEFAULT_TIMEOUT",
    "Authority",
    "AwaitingFile",
    "Proven",
    "StudyWitness",
    "Trust",
    "as_pem",
    "authority_of",
    "catch_up",
    "check_proof",
    "choose_authority",
    "instructions",
    "prove_event",
    "prove_growth",
    "read_checkpoint",
    "read_proof",
    "read_roots",
    "signer_of",
    "stamp",
    "timestamps",
    "what_to_send",
    "witness_of",
]
