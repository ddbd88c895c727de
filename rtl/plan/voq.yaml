version: 1
toggle_goal: 95
items:
  - id: order
    risk: A link is lost or crossed, so a queue gives out another's data, or its own out of order.
    stimuli: [directed, fill, random]
    cover: [cp_queue_emptied, cp_cell_changes_queue]
  - id: same_queue
    risk: A push beside a pop of the same queue, when that is empty or has one cell, is lost.
    stimuli: [directed, random]
    cover: [cp_cut_through, cp_only_cell_replaced]
  - id: free_list
    risk: A cell is leaked, or handed out twice, where the free list meets the untouched cells.
    stimuli: [fill, random]
    cover: [cp_cell_recycled, cp_every_cell_used]
  - id: back_to_back
    risk: A pop sees a head or a cell from before the request ahead of it.
    stimuli: [directed, random]
    cover: [cp_link_forwarded, cp_data_forwarded]
  - id: refusal
    risk: A refused push or pop changes something, or a pop makes room for the push beside it.
    stimuli: [directed, fill, random]
    cover: [cp_pool_full, cp_pop_at_full_pool, cp_pop_of_empty_queue]
  - id: stall
    risk: A request that is held up is carried out twice.
    stimuli: [random]
    cover: [cp_queues_stalled]
