"""The words of `node.kind` and `node.family`. Each is also a label of the query language."""

from typing import NamedTuple


class Family(NamedTuple):
    comment: str
    kinds: tuple[str, ...]


def _family(comment: str, kinds: str) -> Family:
    return Family(comment, tuple(kinds.split()))


# A kind is ONNX's word where ONNX has a short one. No word may be two of a kind, a family and a table.
FAMILIES = {
    "Boundary": _family("Where values enter and leave a graph.", "Input Output"),
    "Stored": _family("Values kept in the model.", "Parameter Constant"),
    "Convolution": _family("Convolutions.", "Conv ConvTranspose DeformConv"),
    "Product": _family("Matrix products, attention and mixtures of experts.", "MatMul Einsum Attention MoE"),
    "Recurrent": _family("Recurrent layers and their cells.", "RNN LSTM GRU"),
    "Activation": _family(
        "Activation functions.",
        """Relu LeakyRelu PRelu Elu Selu Celu Gelu Silu Mish Sigmoid HardSigmoid HardSwish LogSigmoid Tanh
        Softplus Softsign Shrink Clip Glu Softmax LogSoftmax Hardmax""",
    ),
    "Norm": _family(
        "Normalization.", "BatchNorm LayerNorm GroupNorm InstanceNorm RMSNorm LpNorm LRN MeanVarianceNorm"
    ),
    "Pool": _family(
        "Pooling: fixed, adaptive or global.", "MaxPool AvgPool LpPool MaxUnpool RoiPool ReduceWindow"
    ),
    "Elementwise": _family(
        "Arithmetic, comparison and logic, element by element.",
        """Add BiasAdd Sub Mul Div Mod Pow MulAdd Lerp SquaredDifference Max Min Neg Abs Sign Reciprocal Sqrt
        Rsqrt Exp Log Erf Gamma Floor Ceil Round Trunc Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh
        Equal NotEqual Less LessOrEqual Greater GreaterOrEqual And Or Xor Not BitwiseAnd BitwiseOr BitwiseXor
        BitwiseNot BitShift IsNaN IsInf IsFinite Where Trilu Complex RotaryEmbedding BitCount Map""",
    ),
    "Reduction": _family(
        "Reductions and scans along axes.",
        """ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceNorm ReduceVariance ReduceLogSum
        ReduceAll ReduceAny ArgMax ArgMin Quantile CumSum CumProd CumMax CumMin Histogram Reduce""",
    ),
    "Layout": _family(
        "Ops that move or relabel elements and compute nothing.",
        """Reshape Flatten Squeeze Unsqueeze Transpose Expand Tile Concat Split Slice Pad Flip Roll Diagonal
        DepthToSpace SpaceToDepth BatchToSpace SpaceToBatch ShuffleChannels Im2Col Col2Im Identity Copy""",
    ),
    "Indexing": _family(
        "Reading, writing and ordering by index.",
        "Gather Scatter EmbeddingBag OneHot NonZero Compress TopK Sort Unique Search",
    ),
    "Conversion": _family("Changes of element type or device.", "Cast"),
    "Quantization": _family(
        "Quantizers and their helpers.", "FakeQuantize QuantizeLinear DequantizeLinear ChooseQuantization"
    ),
    "Resampling": _family("Interpolation and sampling.", "Resize GridSample AffineGrid"),
    "Creation": _family(
        "Tensors made from a shape or a rule.", "Fill Range EyeLike Window ToTensor DeviceId"
    ),
    "Stochastic": _family("Ops that draw random numbers.", "Dropout Random"),
    "Numerics": _family("Transforms and linear algebra.", "DFT Det Solve Decompose Distance"),
    "Detection": _family(
        "Boxes, proposals and decoding.", "NonMaxSuppression PriorBox Proposal DetectionOutput Decode"
    ),
    "Preparation": _family(
        "Text, images and classical machine learning.", "StringOp ImageOp Feature Estimator"
    ),
    "Training": _family("Losses and optimizer updates.", "Loss OptimizerStep"),
    "Gradient": _family(
        "Kernels that exist only to compute gradients.",
        """ConvGrad MatMulGrad AttentionGrad RecurrentGrad ActivationGrad NormGrad PoolGrad BiasAddGrad
        ElementwiseGrad LayoutGrad GatherGrad ResizeGrad DropoutGrad LossGrad Autograd""",
    ),
    "Collective": _family(
        "Communication between devices.",
        "AllReduce AllGather ReduceScatter AllToAll Broadcast Send Receive Wait CollectivePermute",
    ),
    "State": _family("Variables that outlive one run.", "ReadValue Assign"),
    "Control": _family(
        "Branches, loops, and calls of other graphs or code.", "If Loop Scan Call Fusion Guard"
    ),
    "Bookkeeping": _family(
        "Work on sizes, plain numbers and containers, and side effects.",
        "Shape Arithmetic Container Effect SavedTensor",
    ),
    "Plumbing": _family(
        "Packing, unpacking and looking up, which flow sees through.", "Pack Unpack GetItem GetAttr Forward"
    ),
    "Other": _family("Ops that the vocabulary lacks.", "Other"),
}

FAMILY_OF = {kind: name for name, family in FAMILIES.items() for kind in family.kinds}

# The kinds whose operands may stand in any order.
COMMUTATIVE_KINDS = {"Add", "BiasAdd", "Mul", "Max", "Min", "Equal", "NotEqual", "And", "Or", "Xor"}
