"""A prompted language model, after AD-LLM (Yang et al. 2025). It learns nothing from the normal texts.

Score: logit("no") - logit("yes"), in answer to whether the text fits the user's description of normal.
"""

import inspect
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from tadl.batch import Batch
from tadl.component import Context
from tadl.compute import networks
from tadl.compute.precision import in_torch
from tadl.messages import TadlError
from tadl.models.reader import Reader
from tadl.storage import code
from tadl.storage.cache import cached_rows

QUESTION = "Text: {text}\n\nIs this text {normal}? Answer yes or no."


class Prompt(Reader):
    """Asks an instruction-tuned model whether a text is normal.

    normal: what normal text is, such as "a positive film review".
    source, revision: the model's hub id or folder, and its commit.
    window: the tokens in a passage of a long text.
    precision: the arithmetic.
    """

    reason: ClassVar[str] = "does not fit the description"

    normal: str | None
    precision: Literal["float32", "bfloat16"]

    def _validate(self) -> None:
        if not (self.normal or "").strip():
            raise TadlError('model=prompt needs a description, such as model.normal="a positive film review".')

    def fit(self, batch: Batch, context: Context) -> None:
        self.record_revision()

    def score(self, batch: Batch) -> np.ndarray:
        questions = [QUESTION.format(text=text, normal=self.normal) for text in batch.texts]

        def recipe() -> tuple[Any, ...]:
            return code.of(self), self.source_, self.revision_, in_torch(self.precision)

        return np.concatenate(cached_rows(recipe, questions, np.float32, self._ask))

    def _ask(self, questions: list[str]) -> list[np.ndarray]:
        network, tokenizer = self._network, self._tokenizer
        yes, no = (
            [tokenizer.encode(form, add_special_tokens=False)[0] for form in (word, word.title())]
            for word in ("yes", "no")
        )

        def answer(ids: Tensor, lengths: Tensor) -> np.ndarray:
            logits = _next_token_logits(network, ids, lengths).float()
            return (logits[:, no].logsumexp(1) - logits[:, yes].logsumexp(1)).cpu().numpy()

        if tokenizer.chat_template:
            chats = [[{"role": "user", "content": question}] for question in questions]
            sequences = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=False)
        else:
            sequences = tokenizer(questions)["input_ids"]
        return networks.map_by_length(answer, sequences)

    @cached_property
    def _network(self) -> Any:
        kind = "Seq2SeqLM" if self.pretrained.load("AutoConfig").is_encoder_decoder else "CausalLM"
        return networks.load(self.pretrained, f"AutoModelFor{kind}", in_torch(self.precision))


def _next_token_logits(network: Any, ids: Tensor, lengths: Tensor) -> Tensor:
    inputs = {"input_ids": ids, "attention_mask": networks.mask_of(ids, lengths), "use_cache": False}
    if network.config.is_encoder_decoder:
        start = torch.full_like(ids[:, :1], network.config.decoder_start_token_id)
        return network(**inputs, decoder_input_ids=start).logits[:, -1]

    # Logits at every position would take gigabytes, so they are asked for only where a row ends.
    ends, place = (lengths - 1).unique(return_inverse=True)
    if "logits_to_keep" not in inspect.signature(network.forward).parameters:
        return network(**inputs).logits[torch.arange(len(ids)), lengths - 1]
    return network(**inputs, logits_to_keep=ends).logits[torch.arange(len(ids)), place]
