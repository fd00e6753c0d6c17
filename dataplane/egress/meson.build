egress_files = files('budget.c', 'dequeue.c', 'enqueue.c', 'flow_order.c', 'queue.c')
