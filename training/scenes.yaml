# For `pig-monitor train posture --scenes`, on the data set that prepare_pens.py makes.
# A scene is drawn in proportion to its weight times the square root of its number of frames.
photos: {slanted: true, weight: 2.2} # hundreds of places
concrete: {slanted: true, weight: 1.2}
crowded-day: {slanted: true, weight: 0.5} # many frames of the same few poses
crowded-night: {slanted: true, weight: 0.5}
crowded-night-2: {slanted: true}
breeds: {teacher: false, weight: 0.6} # most are turned, so a standing pig looks as if it lay
nursery: {weight: 3} # the only view from above with both postures labelled by people
sows-training: {slanted: true, weight: 1.6}
farrowing: {weight: 1.4}
slats: {weight: 1.5}
assorted: {weight: 1.2}
cattle: {slanted: true, weight: 0.5}
empty: {weight: 3.5}
