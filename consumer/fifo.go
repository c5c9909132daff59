package consumer

import "slices"

// fifo is a queue that reuses its array. The zero value is empty.
type fifo[T any] struct {
	items []T
	head  int
}

func (q *fifo[T]) len() int { return len(q.items) - q.head }
func (q *fifo[T]) first() T { return q.items[q.head] }

func (q *fifo[T]) push(item T) {
	if len(q.items) == cap(q.items) && q.head > len(q.items)/2 {
		q.items, q.head = slices.Delete(q.items, 0, q.head), 0
	}
	q.items = append(q.items, item)
}

func (q *fifo[T]) pop() (item T) {
	item, q.items[q.head] = q.items[q.head], item
	q.head++
	return item
}

// putBack undoes a pop.
func (q *fifo[T]) putBack(item T) {
	if q.head == 0 {
		q.items = slices.Insert(q.items, 0, item)
		return
	}
	q.head--
	q.items[q.head] = item
}
