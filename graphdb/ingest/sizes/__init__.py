"""Working out the sizes of a model's tensors from those of its inputs. Every format can use it."""
