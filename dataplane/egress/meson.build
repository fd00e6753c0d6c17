egress_files = files(
  'budget.c', 'dequeue.c', 'enqueue.c', 'flow_order.c', 'pause.c', 'pfc.c', 'pfc_frame.c', 'qos.c',
  'queue.c',
)
