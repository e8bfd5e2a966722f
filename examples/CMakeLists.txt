add_executable(lisp lisp/main.c lisp/value.c lisp/read.c lisp/eval.c)
tenure_own_code(lisp)
target_link_libraries(lisp tenure)
