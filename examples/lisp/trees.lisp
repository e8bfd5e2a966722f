; Keeps the last eight of many trees in a vector, and counts their leaves.
(define tree (lambda (depth)
  (if (eq? depth 0) 1 (cons (tree (- depth 1)) (tree (- depth 1))))))

(define leaves (lambda (node)
  (if (eq? node 1) 1 (+ (leaves (car node)) (leaves (cdr node))))))

(define forest (make-vector 8))

(define plant (lambda (count slot)
  (vector-set! forest slot (tree (+ slot 1)))
  (if (< 1 count) (plant (- count 1) (if (< slot 7) (+ slot 1) 0)) 'done)))

(define census (lambda (slot)
  (if (< slot 8) (cons (leaves (vector-ref forest slot)) (census (+ slot 1))) '())))

(plant 400 0)
(display (census 0))
