"""The search for a whole front end: a weighted set of feature blocks."""

lazy from evofeat.problems.frontend.blocks import (
    Block,
    Column,
    SignalScale,
    compute_blocks,
    register_block_type,
)
lazy from evofeat.problems.frontend.convolution import ConvolutionBlock
lazy from evofeat.problems.frontend.filter_bank import FilterBankBlock
lazy from evofeat.problems.frontend.speech import ModulationBlock, ProsodyBlock
lazy from evofeat.problems.frontend.toolbox import BLOCK_TYPES, build_start, make_front_end_toolbox
lazy from evofeat.problems.numerics.signals import Signal

__all__ = [
    "BLOCK_TYPES",
    "Block",
    "Column",
    "ConvolutionBlock",
    "FilterBankBlock",
    "ModulationBlock",
    "ProsodyBlock",
    "Signal",
    "SignalScale",
    "build_start",
    "compute_blocks",
    "make_front_end_toolbox",
    "register_block_type",
]
