"""The names of tests, and of the models in PyTorch's benchmarks, for where no format says that a word is one."""

from __future__ import annotations

import re

from lastgood.logs.records import Subject
from lastgood.logs.subjects import DEVICES, subject_of_test
from lastgood.logs.unit_tests import NODE_ID

# Families, so that a new size or variant is known too.
PREFIXES = (
    "hf_(?:[A-Z]|distil|clip) timm_(?!models) detectron2_ basic_gnn_ pyhpc_ functorch_ phlippe_ doctr_"
    " pytorch_(?:unet|stargan|struct|Cycle)"
    r" resnet\d resnext\d resnest\d res2ne densenet\d vgg\d mobilenet(?:_v|v\d_) mobilevit_ shufflenet_v squeezenet1_"
    r" mnasnet\w inception_v adv_inception gluon_ beit_ botnet\d cait_ coat_ convit_ convmixer_ convnext(?:v2)?_"
    r" crossvit_ cspdarknet\d deit_ dla\d dm_nfnet_ dpn\d eca_ ese_vovnet fbnet\w gernet_ ghostnet_ gmixer_ gmlp_"
    r" hrnet_ jx_nest_ lcnet_ levit_ mixer_b mixnet_ nfnet_ pit_b pnasnet\d poolformer_ regnety_ repvgg_ resmlp_"
    r" rexnet_ sebotnet\d selecsls\d spnasnet_ swin_ swsl_ tf_efficientnet tf_mixnet tinynet_ tnt_s twins_ visformer_"
    r" vit_base_ volo_ xcit_ maml_omniglot stable_diffusion_(?:unet|text) llama_v2_"
    r" (?:google|meta-llama|openai|Qwen|mistralai)/"
)
NAMES = (
    r"[A-Z]\w*For(?:CausalLM|MaskedLM|QuestionAnswering|ConditionalGeneration|SequenceClassification) XLNetLMHeadModel"
    " AllenaiLongformerBase CamemBert DistillGPT2 GoogleFnet T5Small YituTechConvBert BERT_pytorch Background_Matting"
    " LearningToPaint Super_SloMo alexnet dcgan demucs dlrm drq fastNLP_Bert lennard_jones moco nanogpt opacus_cifar10"
    " nvidia_deeprecommender sam_fast soft_actor_critic speech_transformer torch_multimodal_clip torchrec_dlrm"
    " tts_angular vision_maskrcnn yolov3"
)
MODEL_NAME = re.compile(
    rf"(?<![\w.-])(?<!\.com/)(?<!\.co/)"
    rf"(?:(?:{'|'.join(PREFIXES.split())})(?:[\w-]|\.(?=\w))*+|(?:{'|'.join(NAMES.split())})\b)"
)
# A bare function's name is left out, since the tests that are generated from it have longer ones.
TEST = re.compile(
    rf"(?<![\w./\\:+-])(?:{NODE_ID}|[A-Z]\w{{1,200}}(?:\.|::)test_\w++|test_\w+_(?:{'|'.join(DEVICES)})\w*+(?!\.py))"
)
LONGEST_TEXT = 2000


def models_in(words: str) -> list[str]:
    return [name for name in MODEL_NAME.findall(words[:LONGEST_TEXT]) if not name.endswith((".py", ".log", ".csv"))]


def cases_in(words: str) -> list[Subject]:
    tests = [subject_of_test(test_id.replace(".test_", "::test_")) for test_id in TEST.findall(words[:LONGEST_TEXT])]
    return tests or [Subject(model=model) for model in models_in(words)]
