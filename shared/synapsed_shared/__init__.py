"""What both services need: settings, scopes, the index format, text analysis and the embedder."""

import os

# onnxruntime and huggingface_hub report usage unless these are set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

__version__ = "0.2.1"
