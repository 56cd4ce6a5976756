"""Let Maxima load its share packages, keep it from asking, and tell it what has changed in a fork."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from sage.misc import randstate

from ..patching import when_imported, wrap_method

SEED_AT_START = 5489
_LIBRARY = "sage.interfaces.maxima_lib"

# A package would be compiled at its first use, into a folder that all calls share. That takes a C
# compiler that suits ECL, and when it fails, Maxima asks what to do. The source works as it is.
_LOAD_WITHOUT_COMPILING = (
    '(unless (find-package "MAKE") (make-package "MAKE" :use (list "CL") :nicknames (list "MK")))',
    "(defparameter mk::*compile-during-load* nil)",
    "(defparameter mk::*bother-user-if-no-binary* nil)",
    "(defparameter mk::*load-source-if-no-binary* t)",
)
# Any question is an error at once: at a mere end of file, some prompts ask again for ever. The
# debuggers would do so at an error too, so they are never entered.
_REFUSE_QUESTIONS = """
(let ((refuse (lambda (&rest ignored) (error "Maxima asks, and nobody can answer"))))
  (defclass maxima::nobody (gray:fundamental-character-input-stream) ())
  (defmethod gray:stream-read-char ((stream maxima::nobody)) (funcall refuse))
  (defmethod gray:stream-read-char-no-hang ((stream maxima::nobody)) nil)
  (defmethod gray:stream-interactive-p ((stream maxima::nobody)) nil)
  (defparameter maxima::*answers* *query-io*)
  (setf *query-io* (make-two-way-stream (make-instance 'maxima::nobody) *standard-output*))
  (dolist (name '(maxima::$read maxima::$readonly maxima::$break maxima::$to_lisp))
    (setf (symbol-function name) refuse))
  (setf (symbol-function 'maxima::$debugmode) (lambda (value) nil))
  (setf (get 'maxima::$debugmode 'maxima::assign) (lambda (name value) nil)))
"""
_REFUSE_INPUT = "(setf *standard-input* *query-io*)"
# Sage's interface to the child program knows some questions by their words, and makes errors of
# them that give advice. Those are still asked.
_ASK_KNOWN_QUESTIONS = """
(let ((ask (symbol-function 'maxima::retrieve)))
  (defun maxima::retrieve (message flag)
    (let ((text (cond ((atom message) (format nil "~@[~a~]" message))
                      ((eq flag t) (format nil "~{~a~}" (cdr message)))
                      (t (coerce (maxima::mstring message) 'string)))))
      (if (and (search "Is " text)
               (some (lambda (words) (search words text))
                     '("zero or nonzero" "an integer" "positive, negative or zero"
                       "positive or negative" "positive or zero" "equal to")))
          (let ((*query-io* maxima::*answers*)) (funcall ask message flag))
          (maxima::merror "Maxima asks, and nobody can answer: ~a"
                          (remove (code-char 63) text))))))
"""

_waiting: dict[str, str] = {}


def install() -> None:
    when_imported(_LIBRARY, _prepare_library)
    when_imported("sage.interfaces.maxima", _prepare_child_program)


def _prepare_library(module: Any) -> None:
    for form in (*_LOAD_WITHOUT_COMPILING, _REFUSE_QUESTIONS, _REFUSE_INPUT, *_waiting.values()):
        module.ecl_eval(form)


def _prepare_child_program(module: Any) -> None:
    def and_prepare(start: Callable[[Any], None]) -> Callable[[Any], None]:
        def wrapped(program: Any) -> None:
            start(program)
            with randstate.seed(0):  # Each exchange draws a marker from Sage's generator.
                program._eval_line("0;")  # Ends a line that Sage has left open.
                for form in (*_LOAD_WITHOUT_COMPILING, _REFUSE_QUESTIONS, _ASK_KNOWN_QUESTIONS):
                    program._sendline(":lisp-quiet " + " ".join(form.split()))
                program._eval_line("0;")

        return wrapped

    wrap_method(module.Maxima, "_start", and_prepare)


def _when_loaded(topic: str, form: str) -> None:
    """Loading takes over a second, so until then keep the latest form on each topic."""
    if _LIBRARY in sys.modules:
        sys.modules[_LIBRARY].ecl_eval(form)
    else:
        _waiting[topic] = form


def seed(number: int) -> None:
    _when_loaded("seed", f"(maxima::$set_random_state (maxima::$make_random_state {number}))")


def forget_working_folder() -> None:
    _when_loaded("working folder", "(setf *default-pathname-defaults* (ext:getcwd))")


def use_temporary_folder(folder: str) -> None:
    form = f"(setf maxima::*maxima-tempdir* (setf maxima::$maxima_tempdir {_string(folder)}))"
    _when_loaded("temporary folder", form)


def use_as_home(folder: str) -> None:
    """A package that plain Sage has compiled in the real home can be seen there, but not read."""
    _when_loaded("home", f"(setf maxima::*maxima-objdir* {_string(folder)})")


def collect_garbage() -> None:
    if _LIBRARY in sys.modules:
        sys.modules[_LIBRARY].ecl_eval("(ext:gc t)")


def _string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
