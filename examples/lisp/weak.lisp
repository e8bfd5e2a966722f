; Notes a number for each of a thousand keys, and keeps only one of the keys.
(define notes (make-weak-table))
(define kept (cons 'kept '()))
(table-set! notes kept 42)

(define note (lambda (count)
  (table-set! notes (cons count count) count)
  (if (< 1 count) (note (- count 1)) 'done)))

(note 1000)
(collect)
; A stale word on the C stack may keep a few more.
(display (cons (table-ref notes kept) (< (table-count notes) 10)))

; Opens more files than a process may have, and closes none of them.
(define scribble (lambda (count)
  (write-to (open-file 'scribbles) count)
  (if (< 1 count) (scribble (- count 1)) 'done)))

(scribble 3000)
