;; Threads, weak tables, a guardian and bignums, on Guile.
(use-modules (ice-9 threads) (srfi srfi-1))

(define (count-words seed)
  (let ((table (make-hash-table)))
    (do ((i 0 (+ i 1))) ((= i 60000))
      (let ((word (string->symbol (number->string (modulo (* i i seed) 20011) 36))))
        (hashq-set! table word (cons (expt i 5) (hashq-ref table word '())))))
    (hash-fold (lambda (word powers sum) (fold + sum powers)) (hash-count (const #t) table) table)))

(define guardian (make-guardian))
(define weak (make-weak-key-hash-table))
(define kept (map list (iota 100)))
(for-each (lambda (key) (hashq-set! weak key (car key))) kept)
(do ((i 0 (+ i 1))) ((= i 5000))
  (guardian (vector i))
  (hashq-set! weak (list i) 0))

(display (map join-thread (map (lambda (seed) (begin-thread (count-words seed))) '(3 5 7))))
(do ((i 0 (+ i 1))) ((= i 20)) (gc))
(display (list (apply + (map (lambda (key) (hashq-ref weak key)) kept))
               (< (hash-fold (lambda (key value count) (+ count 1)) 0 weak) 500)
               (> (let drain ((count 0)) (if (guardian) (drain (+ count 1)) count)) 4500)))
(newline)
