# Fibers, channels, finalizers and weak references, on Crystal.
require "weak_ref"

class Batch
  @@finalized = Atomic(Int32).new(0)
  getter words : Array(String)

  def initialize(number)
    @words = Array.new(300) { |i| (number * 300 + i).to_s(7) }
  end

  def finalize
    @@finalized.add(1)
  end

  def self.finalized
    @@finalized.get
  end
end

batches = Channel(Batch).new(8)
totals = Channel(Int64).new
100.times do
  spawn do
    seen = Hash(String, Int32).new(0)
    40.times { batches.receive.words.each { |word| seen[word[0, 3]] += word.reverse.size } }
    totals.send seen.values.sum(0_i64)
  end
end

weak = Array.new(4000) { |number| WeakRef.new(Batch.new(number).tap { |batch| batches.send batch }) }
puts Array.new(100) { totals.receive }.sum
GC.collect
puts weak.count(&.value) < 400, Batch.finalized > 3600
