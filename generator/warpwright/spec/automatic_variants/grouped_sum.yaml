# The automatic variant of grouped_sum.
variants:
  auto_columns: {algorithm: columns}
